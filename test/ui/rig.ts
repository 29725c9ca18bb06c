// A dashboard in a real child process.
import { request } from 'node:http';
import { launch } from '../support/command.ts';
import { waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

/** Runs a command that serves the dashboard, and waits until that shows a job. */
export async function serving(args, options) {
  const process = launch(args, options);
  const address = () => /dashboard .*is at (\S+)/.exec(process.printed.stderr)?.[1];
  await waitFor('the dashboard', () => {
    if (process.child.exitCode !== null) throw new Error(process.printed.stderr);
    return address();
  });
  const url = address();
  /** A path is taken from behind the address's token, which /metrics does without. */
  const send = (path, { body, ...init } = {}) =>
    new Promise((resolve, reject) => {
      request(new URL(path === '/metrics' ? path : `.${path}`, url), { agent: false, ...init }, (response) => {
        const { statusCode: status, headers } = response;
        response.toArray().then((chunks) => resolve({ status, headers, text: chunks.join('') }), reject);
      })
        .on('error', reject)
        .end(body);
    });
  const post = (path, body, headers) =>
    send(path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
  await waitFor('the job', async () => (await send('/metrics')).status === 200);
  return { ...process, url, send, post };
}

/** A site on which every page leads to two more. */
export function endlessSite(options) {
  return startSite(({ path }) => {
    const n = Number(path.slice(1));
    return `<title>Page ${n}</title>${linksTo(`/${2 * n + 1}`, `/${2 * n + 2}`)}`;
  }, options);
}
