// The findings as a table for a spreadsheet, with a row for each finding and each page that it concerns.
import { CsvWriter } from '../../csv-writer.js';
import type { Site } from '../findings/site.js';
import type { Report } from '../report.js';
import type { Detail, Finding } from './outline.js';
import { topicsOf } from './topics.js';

const COLUMNS = ['kind', 'url', 'status', 'detail', 'page', 'link', 'text', 'line'];

/** A page with several links to one target has them in one cell, a line each. */
function pageCells({ url, links = [] }: Detail, site: Site): string[] {
  const spellings = links.map(({ href, written }) => written ?? site.show(href!));
  return [
    site.show(url!),
    spellings.join('\n'),
    links.flatMap(({ text }) => text ?? []).join('\n'),
    links.flatMap(({ line }) => line ?? []).join('\n'),
  ];
}

/** The details that name no page, such as a redirect's steps, go with the finding's own note. */
function findingCells({ url, tag, note, details }: Finding, site: Site): string[] {
  const steps = details
    .filter(({ links }) => !links)
    .map((detail) => [detail.lead, detail.url && site.show(detail.url), detail.note].filter(Boolean).join(' '));
  return [site.show(url), tag, [note, ...steps].filter(Boolean).join('\n')];
}

/** `isSaved` says that it goes to a file, which then starts with the mark that Excel needs. */
export async function* reportCsv(report: Report, isSaved: boolean): AsyncGenerator<string> {
  const { site } = report;
  const csv = new CsvWriter();
  yield csv.header(COLUMNS, isSaved);
  for (const topic of topicsOf(report).filter(({ kind }) => kind !== 'ranking')) {
    for await (const { finding, details } of topic.findings(true)) {
      const cells = [topic.id, ...findingCells(finding, site)];
      let hasPage = false;
      for await (const batch of details()) {
        const pages = batch.filter(({ links }) => links);
        hasPage ||= pages.length > 0;
        yield csv.lines(pages.map((page) => [...cells, ...pageCells(page, site)]));
      }
      if (!hasPage) yield csv.lines([[...cells, '', '', '', '']]);
    }
  }
}
