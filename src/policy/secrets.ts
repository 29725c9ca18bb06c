// What counts as a secret, and how far one may travel.

/** Whether a header's value must never be stored, archived or printed. */
export const isSecretHeader = (name: string): boolean => /auth|cookie|key|token|secret/i.test(name);

/** Takes the password out of text that may be a URL, even a malformed one. */
export const withoutPassword = (text: string): string =>
  text.replace(/^(\s*(?:[a-z][\w+.-]*:\/\/)?[^/:@\s]*):(?!\/\/).*@/i, '$1@');

/** How the user's secrets may reach a host: not at all, by https only, or by plain http too. */
export type Trust = 'none' | 'https' | 'http';

/** The `user:password` of seeds, by host name and then by origin. */
export type Passwords = Map<string, Record<string, string>>;
