import { defineResources, type ResourcesOf } from 'tidemark';

const resources = defineResources({
  bank: ({ secret }) => {
    const headers = { authorization: `Bearer ${secret('BANK_TOKEN')}` };
    return {
      async get<Body>(path: string, signal: AbortSignal): Promise<Body> {
        const response = await fetch(new URL(path, process.env.BANK_URL), { headers, signal });
        if (!response.ok) throw new Error(`GET ${path} answered ${response.status}`);
        return (await response.json()) as Body;
      },
    };
  },
});
export default resources;

declare module 'tidemark' {
  interface Resources extends ResourcesOf<typeof resources> {}
}
