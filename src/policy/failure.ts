/** Why a request gave no whole response. */
export type FetchErrorCode = 'timeout' | 'dns' | 'connection' | 'tls' | 'protocol' | 'too-large' | 'private-address';

/** Why a URL's record is `failed`, or `blocked` (`robots` and `private-address`). */
export type ErrorCode = FetchErrorCode | 'redirect-loop' | 'handler' | 'browser' | 'robots';

export interface Failure<Code extends ErrorCode = ErrorCode> {
  code: Code;
  /** For users: the cause and, for a limit, the option that raises it. */
  message: string;
}
