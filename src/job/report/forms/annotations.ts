// GitHub Actions shows a line of the form `::error file=…,line=…::…` beside that line of a pull request.
import { shorten } from '../../../page/detach.js';
import { SEO_KINDS } from '../findings/seo.js';
import type { FaultKind } from '../options.js';
import type { Report } from '../report.js';
import { topicsOf } from './topics.js';

const MAX_MESSAGE_LENGTH = 1000;

/** A property ends at a comma or a colon, so those are escaped too. */
const property = (text: string): string => text.replace(/[%,:\r\n]/g, encodeURIComponent);

/** A line for each link that has a finding of one of `kinds`. `plain` makes a page's text safe for one line. */
export async function* annotations(
  report: Report,
  kinds: readonly FaultKind[],
  plain: (text: string) => string,
): AsyncGenerator<string> {
  const { site } = report;
  if (!site.folder) return;
  for (const topic of topicsOf(report)) {
    if (!(kinds as string[]).includes(topic.kind === 'seo' ? 'seo' : topic.id)) continue;
    for await (const { finding, details } of topic.findings(true)) {
      const cause = [finding.tag, finding.note].filter(Boolean).join(', ');
      const message = shorten(`${topic.title}: ${site.show(finding.url)}${cause && ` (${cause})`}`, MAX_MESSAGE_LENGTH);
      const annotate = (page: string, line?: number): string => {
        const file = site.fileOf(page);
        if (file === undefined) return '';
        return `${plain(`::error file=${property(file)}${line ? `,line=${line}` : ''}::${message.replaceAll('%', '%25')}`)}\n`;
      };
      if (topic.id in SEO_KINDS) yield annotate(finding.url);
      for await (const batch of details())
        for (const { url, links = [] } of batch)
          yield [...new Set(links.map(({ line }) => annotate(url!, line)))].join('');
    }
  }
}
