// What each export format offers. It reads the job once, a batch at a time, as it stood when the export began.
import type { Pattern } from '../../policy/pattern.js';
import type { OpenedJob } from '../opened-job.js';
import type { ListRules } from './exported-files.js';
import type { StagedOutput, Write } from './staged-output.js';

export interface Exported {
  /** Such as `12 pages`. */
  what: string;
  /** What the format itself left out or changed. The job's gaps are added for it. */
  warnings: string[];
  /** Of a file with a line for each row: it has no row, only this many lines of header. */
  onlyHeaderLines?: number | undefined;
}

/** What the user chose besides the format and the path. */
export interface Choices {
  /** Where the files will be served from. */
  baseUrl: string | undefined;
  /** Write the rows in the records' `data`, not the records. */
  rows: boolean;
  /** Write a row for each host, not the records. */
  hosts: boolean;
  /** Write only what a recrawl found new, changed or gone. */
  changed: boolean;
  /** Also write the pages whose content other pages have. */
  all: boolean;
  /** In characters. Absent for the default. */
  chunkSize: number | undefined;
  /** Media types, patterns such as `image/*`, or extensions such as `pdf`, in lower case. Empty for any. */
  type: string[];
  /** Write only the URLs that match. */
  match: Pattern | undefined;
}

export interface Output extends Choices {
  /** Absent when the export goes to a pipe or a terminal, which can take only one file. */
  staged: StagedOutput | undefined;
  /** Begins the file that was asked for. */
  begin(): Write;
  /** The bytes will be kept in a file, not read by another program as they come. */
  isSaved: boolean;
}

export interface Format {
  /** For a format that writes files which the user has not named: how a later export knows them. */
  listing?: ListRules;
  write(job: OpenedJob, output: Output): Promise<Exported>;
}
