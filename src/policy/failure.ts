/** Why a request gave no whole response. */
export type FetchErrorCode =
  | 'logged-out'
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

/** Why a URL's record is `failed` or `blocked`. */
export type ErrorCode = FetchErrorCode | 'robots' | 'redirect-loop' | 'handler' | 'browser' | 'unavailable';

export const isBlocking = (code: ErrorCode): boolean => BLOCKING_CODES.includes(code);

export interface Failure<Code extends ErrorCode = ErrorCode> {
  code: Code;
  /** For users: the cause and, for a limit, the option that raises it. */
  message: string;
}
