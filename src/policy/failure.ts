/** Why a request gave no whole response, or only a stand-in. */
export type FetchErrorCode =
  | StandInCode
  | 'not-archived'
  | 'outside-folder'
  | 'unreadable'
  | 'timeout'
  | 'dns'
  | 'connection'
  | 'tls'
  | 'protocol'
  | 'too-large'
  | 'private-address';

/** Why a URL was not requested, which makes its record `blocked`. */
const BLOCKING_CODES: ErrorCode[] = ['robots', 'private-address', 'not-archived'];

/** What came in place of the page: a bot check, what strangers get, a page without its data, or a shell that no browser ran. */
const STAND_IN_CODES = ['challenge', 'logged-out', 'incomplete', 'needs-browser'] as const;

export type StandInCode = (typeof STAND_IN_CODES)[number];

export const isStandInCode = (code: ErrorCode | undefined): boolean => STAND_IN_CODES.includes(code as StandInCode);

/** Why a URL's record is `failed` or `blocked`. */
export type ErrorCode = FetchErrorCode | 'robots' | 'redirect-loop' | 'handler' | 'browser' | 'unavailable';

export const isBlocking = (code: ErrorCode): boolean => BLOCKING_CODES.includes(code);

export interface Failure<Code extends ErrorCode = ErrorCode> {
  code: Code;
  /** For users: the cause and, for a limit, the option that raises it. */
  message: string;
}
