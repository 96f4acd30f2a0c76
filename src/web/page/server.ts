// How the page talks to its server.
import { useEffect, useState } from 'preact/hooks';
import type { Call, Calls } from '../calls.ts';

type Reads = Calls['reads'];
type Actions = Calls['actions'];
type InputOf<Of> = Of extends { run: (input: infer Input) => unknown } ? Input : never;
type OutputOf<Of> = Of extends Call<never, infer Output> ? Output : never;

export type Answer<Name extends keyof Reads> = OutputOf<Reads[Name]>;

const TOKEN = 'token';

/** Moves the token out of the address, which is then safe to copy, and into storage that only this port can read. */
export function takeToken(): void {
  const url = new URL(location.href);
  const token = url.searchParams.get(TOKEN);
  if (token === null) return;
  localStorage.setItem(TOKEN, token);
  url.searchParams.delete(TOKEN);
  history.replaceState(null, '', url);
}

export function queryOf(values: object): string {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== '');
  return given.length > 0 ? `?${new URLSearchParams(given as string[][]).toString()}` : '';
}

async function send(path: string, init: RequestInit): Promise<string> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN) ?? ''}` };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(() => {
    throw new Error('The server does not answer. Is `tidemark ui` still running?');
  });
  if (!response.ok) throw new Error(((await response.json()) as { error: string }).error);
  return response.text();
}

export interface Reading<Data> {
  /** The latest answer, which stays when a later try fails. */
  readonly data?: Data;
  readonly error?: string;
}

const changes = new EventTarget();

/** Has everything on the page read again now. */
export const refresh = () => changes.dispatchEvent(new Event('change'));

/** With `every`, it reads again after that many milliseconds, while the tab is seen. Null reads nothing. */
export function useRead<Name extends keyof Reads>(
  name: Name,
  input: InputOf<Reads[Name]> | null,
  every?: number,
): Reading<Answer<Name>> {
  const path = input && name + queryOf(input);
  const [state, setState] = useState<Reading<Answer<Name>> & { path?: string; text?: string }>({});
  useEffect(() => {
    if (path === null) return;
    let reading = new AbortController();
    let timer: number | undefined;
    const read = async () => {
      clearTimeout(timer);
      reading.abort();
      const { signal } = (reading = new AbortController());
      try {
        const text = await send(path, { signal });
        // The same answer keeps the same objects, so nothing is laid out or drawn again.
        setState((last) => {
          if (last.path !== path || last.text !== text) return { path, text, data: JSON.parse(text) as Answer<Name> };
          return last.error === undefined ? last : { ...last, error: undefined };
        });
      } catch (error) {
        if (!signal.aborted) setState((last) => ({ ...(last.path === path && last), path, error: messageOf(error) }));
      }
      if (every && !signal.aborted) timer = window.setTimeout(whenSeen, every);
    };
    const now = () => void read();
    // A hidden tab has no frames.
    const whenSeen = () => {
      const { signal } = reading;
      requestAnimationFrame(() => {
        if (!signal.aborted) now();
      });
    };
    now();
    changes.addEventListener('change', now);
    return () => {
      clearTimeout(timer);
      reading.abort();
      changes.removeEventListener('change', now);
    };
  }, [path, every]);
  return state.path === path ? state : {};
}

const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** `act` gives undefined when the action failed, and `error` then says why. */
export function useAction<Name extends keyof Actions>(name: Name) {
  const [state, setState] = useState<{ isBusy?: boolean; error?: string }>({});
  const act = async (input: InputOf<Actions[Name]>) => {
    setState({ isBusy: true });
    try {
      const text = await send(name, { method: 'POST', body: JSON.stringify(input) });
      setState({});
      refresh();
      return { result: JSON.parse(text) as OutputOf<Actions[Name]> };
    } catch (error) {
      setState({ error: messageOf(error) });
      return undefined;
    }
  };
  return { ...state, act };
}
