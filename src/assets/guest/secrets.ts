/** Shorter values would mask innocent text. */
const MIN_LENGTH = 4;
const SECRET_NAME = /SECRET|TOKEN|PASSWORD|PASSWD|CREDENTIAL|KEY$/i;
const PASSWORD_IN_URL = /(?<=\/\/[^\s/:@]*:)[^\s/@]+(?=@)/g;

/** Masks secrets in the text that leaves this process. */
export class Secrets {
  #known: string[] = [];

  constructor(env: NodeJS.ProcessEnv) {
    for (const [name, value = ''] of Object.entries(env))
      if (SECRET_NAME.test(name) && value.length >= 2 * MIN_LENGTH) this.add(value);
  }

  add(secret: string): void {
    if (secret.length < MIN_LENGTH) return;
    const forms = [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)];
    this.#known = [...new Set([...this.#known, ...forms])].sort((a, b) => b.length - a.length);
  }

  mask(text: string): string {
    const masked = this.#known.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
    // PostgreSQL cannot store a NUL.
    return masked.replace(PASSWORD_IN_URL, '***').replaceAll('\0', '');
  }
}
