// `--compare content`: whether a page's title and main content, or its JSON's values, are what they were in the earlier job.
import { DraglineError, usageError } from '../../../base/errors.js';
import { readerOfOnly } from '../../../job/archive/archived-pages.js';
import { haveSameBody } from '../../../job/changes/answers.js';
import { comparable, comparedBy } from '../../../job/changes/content.js';
import { JsonBodies, isSameJson, parseJson } from '../../../job/changes/json.js';
import type { GoodCopy } from '../../../job/inheritance/inherited-file.js';
import type { OpenedJob } from '../../../job/opened-job.js';
import type { PageSource } from '../../../page/reading.js';
import type { ReadingThreads } from '../../../page/threads/reading-threads.js';
import type { Settings } from '../../../options/settings.js';
import { type PageRecord, isSuccess } from '../../../record.js';
import { type PageField, Pages, haveSameSelectors } from '../../../job/pages.js';

export class ContentComparer {
  private readonly field: PageField;
  private readonly earlier: Pages<PageField>;
  private readonly earlierJson: JsonBodies;
  /** Made only if this job's own records lack the content. */
  private reader: Promise<ReadingThreads> | undefined;

  /** An earlier job that kept no content is a usage error. */
  constructor(
    job: OpenedJob,
    private readonly settings: Settings,
  ) {
    const field = comparedBy(job.settings);
    if (!field)
      throw usageError(
        `--compare content: ${job.label} kept no content to compare with, since it had none of --markdown, --warc and --text. Use --compare body.`,
      );
    this.field = field;
    this.earlierJson = new JsonBodies(job);
    this.earlier = new Pages(job, field, { content: settings.content, drop: settings.drop });
  }

  /** The records must have the same status. Returns undefined where only the bytes can tell, as for an image. */
  async isSame(
    record: PageRecord,
    { record: before, notes }: GoodCopy,
    source: PageSource | undefined,
  ): Promise<boolean | undefined> {
    // The body of an error or a redirect is not content, unless it is the shell of an app's route.
    if (!isSuccess(record.status) && !record.rendered && !before.rendered) return true;
    if (record.outcome !== before.outcome) return false;
    if (!source || (haveSameBody(record, before) && !record.renderedDigest === !before.renderedDigest))
      return undefined;

    const json = await this.earlierJson.valueOf(before, async () => notes);
    if (json !== undefined) return isSameJson(parseJson(source.body.toString()), json);
    const [now, then] = [await this.contentOf(record, source), await this.earlierContentOf(before)];
    if (now === undefined || then === undefined) return undefined;
    return record.title === before.title && (now === then || comparable(now) === comparable(then));
  }

  async close(): Promise<void> {
    (await this.reader)?.close();
    await this.earlier.close();
    await this.earlierJson.close();
  }

  private async contentOf(record: PageRecord, source: PageSource): Promise<string | undefined> {
    const { field, settings } = this;
    const { selectors } = this.earlier;
    if (settings[field] && (field === 'text' || haveSameSelectors(settings, selectors))) return record[field];
    this.reader ??= readerOfOnly({ ...selectors, [field]: true }, settings);
    return (await (await this.reader).read(source))[field];
  }

  /** A damaged archive of an earlier job must not stop this one. */
  private async earlierContentOf(before: PageRecord): Promise<string | undefined> {
    try {
      return (await this.earlier.read(before))?.[this.field];
    } catch (error) {
      if (error instanceof DraglineError && error.kind === 'damaged') return undefined;
      throw error;
    }
  }
}
