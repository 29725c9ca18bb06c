// What each export format offers. It reads the job once, a batch at a time, as it stood when the export began.
import type { OpenedJob } from '../opened-job.js';
import type { Draft, Write } from './staged-output.js';

export interface Exported {
  /** Such as `12 pages`. */
  what: string;
  /** What the user should know was left out or changed. */
  warnings: string[];
}

export interface Output {
  /** Absent when the export goes to a pipe or a terminal, which can take only one file. */
  draft: Draft | undefined;
  /** Begins the file that was asked for. */
  begin(): Write;
  /** The bytes will be kept in a file, not read by another program as they come. */
  isSaved: boolean;
  /** Where the files will be served from. */
  baseUrl: string | undefined;
}

export interface Format {
  /** How every file starts that the format names by itself, so that a later export knows which it may replace. */
  opening?: string;
  write(job: OpenedJob, output: Output): Promise<Exported>;
}
