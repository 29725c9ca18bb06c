// What counts as a secret, and how far one may travel.

/** For the headers of a response or of one request, most of which are no secret. */
export const isSecretHeader = (name: string): boolean => /auth|cookie|key|token|secret/i.test(name);

const HARMLESS_HEADER =
  /^(?:accept(?:-.+)?|user-agent|from|referer|origin|host|content-(?:type|language)|cache-control|pragma|priority|dnt|save-data|upgrade-insecure-requests|sec-(?:fetch-.+|ch-.+|gpc)|x-requested-with)$/i;

/** For the user's own headers. Sites name a credential anything, so each is a secret unless it is known not to be. */
export const isHarmlessHeader = (name: string): boolean => HARMLESS_HEADER.test(name) && !isSecretHeader(name);

/** Whether a field's name says that it holds a password, as `user[password]` and `pwd` do. */
export const namesPassword = (name: string): boolean =>
  /pass(?:word|wd|phrase|code)[\d\]]*$|(?:^|[^a-z])pwd(?![a-z])/i.test(name);

const CREDENTIAL_PARAMETER =
  /^(?:(?:access|auth|api|private|session|id|oauth)?[_-]?token|(?:api|access|auth|app|secret)?[_-]?key|(?:client[_-]?)?secret|auth|jwt|sig|(?:x-(?:amz|goog)-)?signature)$/i;

/** The name of the first parameter in a URL's query that looks like a credential. */
export const credentialIn = (url: string): string | undefined =>
  [...new URLSearchParams(url.split('?')[1])].find(
    ([name, value]) => namesPassword(name) || (CREDENTIAL_PARAMETER.test(name) && value.length >= 6),
  )?.[0];

/** Takes the password out of each line of a text that may be a URL, even a malformed one. */
export const withoutPassword = (text: string): string =>
  text.replace(/^(\s*(?:[a-z][\w+.-]*:\/\/)?[^/:@\s]*):(?!\/\/).*@/gim, '$1@');

/** How the user's secrets may reach a host: not at all, by https only, or by plain http too. */
export type Trust = 'none' | 'https' | 'http';

/** The `user:password` of seeds, by host name and then by origin. */
export type Passwords = Map<string, Record<string, string>>;
