import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../base/errors.js';
import type { ShownRow } from '../../job/listings/pages.js';
import type { ShownExplanation } from '../../job/queues/steps.js';
import { isProblem } from '../../record.js';
import { counted, formatCount } from '../../base/units.js';
import { kindOf } from '../timeline.js';
import { toFetchThem } from './actions.js';
import { Badge, Dialog, OutsideLink } from './parts.js';
import { act, read } from './server.js';
import { useTask } from './task.js';
import { cellsOf, columnsOf } from './url-lists.js';

/** Of a longer chain, its two ends are shown. */
const LINKS_SHOWN = 20;

function PageRows({ rows, count }: { rows: ShownRow[]; count: number }): VNode {
  const columns = columnsOf(rows);
  return (
    <>
      <h3>{rows.length < count ? `The first ${rows.length} of ${formatCount(count)} rows` : counted(count, 'row')}</h3>
      <div class="rows" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map((column) => (
                <th class="value">{column}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr>
                {cellsOf(row, columns).map((cell, n) => (
                  <td class="value" data-heading={columns[n]}>
                    {cell}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}

function ExplanationView({ explanation }: { explanation: ShownExplanation }): VNode {
  const { url, state, reason, chain, record, rows } = explanation;
  const matches = Object.entries(record?.matches ?? {}).filter(([, count]) => count > 0);
  return (
    <>
      <p class="subject">
        <Badge tone={record && state !== 'pending' ? kindOf(record) : state}>{state}</Badge> <OutsideLink url={url} />
      </p>
      {record?.title && <h3>{record.title}</h3>}
      <p>{reason}</p>
      {matches.length > 0 && <h3>{matches.map(([text, count]) => `${formatCount(count)} × ${text}`).join(', ')}</h3>}
      {record?.snippets?.map((snippet) => (
        <blockquote>{snippet}</blockquote>
      ))}
      {rows.length > 0 && <PageRows rows={rows} count={record!.rowCount} />}
      {chain.length === 1 && <p>It is a seed.</p>}
      {chain.length > 1 && <h3>The way to it</h3>}
      {chain.length > 1 && (
        <ol class="chain" start={0}>
          {chain.map(
            (link, n) =>
              Math.min(n, chain.length - 1 - n) < LINKS_SHOWN / 2 && (
                <li value={n}>
                  <OutsideLink url={link} />
                </li>
              ),
          )}
        </ol>
      )}
    </>
  );
}

export function WhyDialog({ url, onClose }: { url: string; onClose: () => void }): VNode {
  const [explanation, setExplanation] = useState<ShownExplanation>();
  const [error, setError] = useState<string>();
  const task = useTask();
  const load = (): Promise<void> =>
    read('why', { url }).then(setExplanation, (cause: unknown) => setError(messageOf(cause)));
  useEffect(() => void load(), []);
  async function retry(): Promise<string> {
    const { count } = await act('retry-page', { url: explanation!.url });
    await load();
    if (count === 0) throw new Error('It was not queued: it is pending already, or no longer a problem page.');
    return `It is queued again.${await toFetchThem()}`;
  }
  const canRetry = explanation?.record && explanation.state !== 'pending' && isProblem(explanation.record);
  const action = canRetry && <button class="primary">Retry this page</button>;
  return (
    <Dialog title="What became of this URL" onClose={onClose} onSubmit={() => task.run(retry)} action={action}>
      {explanation ? (
        <ExplanationView explanation={explanation} />
      ) : (
        <p class={error && 'error'}>{error ?? 'Looking it up…'}</p>
      )}
      {task.outcome}
    </Dialog>
  );
}
