/** Whether a header's value must never be stored, archived or printed. */
export const isSecretHeader = (name: string): boolean => /auth|cookie|key|token|secret/i.test(name);

/** Text that may be a URL, even a malformed one, without its password. */
export const withoutPassword = (text: string): string =>
  text.replace(/^(\s*(?:[a-z][\w+.-]*:\/\/)?[^/:@\s]*):(?!\/\/).*@/i, '$1@');

/** How the user's secrets may reach a host: not at all, by https only, or by plain http too. */
export type Trust = 'none' | 'https' | 'http';

/** The `user:password` of seeds, by host name and then by origin. */
export type Passwords = Map<string, Record<string, string>>;
