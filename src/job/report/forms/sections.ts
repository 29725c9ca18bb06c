// A section is a topic whose findings have been counted, and cut down to the rows that are worth showing.
import { formatCount } from '../../../base/units.js';
import { siteOf } from '../../../policy/check.js';
import type { Site } from '../findings/site.js';
import type { Report } from '../report.js';
import { type Folder, Outline, type OutlineRow } from './outline.js';
import { type Topic, topicsOf } from './topics.js';

export type Section = Topic & { detailName: string; remarks: string[]; total: number; rows: OutlineRow[] };

/** A brief report leaves out the rankings, and the empty lists that are no faults. */
export const matters = ({ kind, total }: Section): boolean => kind === 'fault' || (kind !== 'ranking' && total > 0);

export const totalText = ({ total, isPartial }: Pick<Section, 'total' | 'isPartial'>): string =>
  total > 0 ? formatCount(total) : isPartial ? 'none known' : 'none';

/** Such as `423 under`, the folder, and `all 404`. */
export function folderCaption({ prefix, count, tags }: Folder): { lead: string; url: string; note: string } {
  const note = tags.length === 1 ? tags[0] && `all ${tags[0]}` : tags.join(', ');
  if (prefix.endsWith('#')) return { lead: `${formatCount(count)} in`, url: prefix.slice(0, -1), note: '' };
  return { lead: `${formatCount(count)} under`, url: prefix, note: note ?? '' };
}

/** The site's own faults come first: they are few among the dead links to other sites, and its owner can mend them. */
async function outlined(topic: Topic, site: Site): Promise<Section> {
  const { home } = site;
  const folding = topic.isFolded && home !== undefined ? { home } : undefined;
  const here = new Outline(folding);
  const elsewhere = new Outline(folding);
  for await (const { finding } of topic.findings(false))
    (!folding || site.isOwn(finding.url) ? here : elsewhere).add(finding);
  const own = here.finish();
  const other = elsewhere.finish();
  const remarks = [...(topic.remarks ?? [])];
  if (own.total > 0 && other.total > 0) {
    const where = site.folder ? 'in the folder' : `at ${siteOf(home!)}`;
    remarks.unshift(`${formatCount(own.total)} ${where}, ${formatCount(other.total)} at other hosts.`);
  }
  return { detailName: 'line', ...topic, remarks, total: own.total + other.total, rows: [...own.rows, ...other.rows] };
}

export async function sectionsOf(report: Report): Promise<Section[]> {
  const sections = [];
  for (const topic of topicsOf(report)) sections.push(await outlined(topic, report.site));
  return sections;
}
