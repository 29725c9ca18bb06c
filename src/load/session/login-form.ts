// Logs in by a page's form, as a browser would. The values go only to the site of the URL that the user gave, and no
// message quotes them, or a page that may echo them.
import { isDeepStrictEqual } from 'node:util';
import { furtherSecretIn, refreshIn } from '../../page/forms/log-in-steps.js';
import { formFieldsIn, formWithFields, visibleFieldsOf } from '../../page/forms/submit.js';
import { originOf } from '../../policy/identity.js';
import type { KnownForm } from './logged-out.js';
import { type Exchange, LoginError, type LoginPage, mayShareSecrets, withoutQuery } from './login-fetch.js';

function assertAnswered({ url, status }: LoginPage, cure: string): void {
  if (status < 400) return;
  throw new LoginError(`${withoutQuery(url)} answered ${status}. ${status < 500 ? cure : 'Try again later.'}`, {
    status,
  });
}

const MAX_LISTED = 10;
const MAX_REFRESHES = 5;

const listed = (names: string[]): string =>
  names
    .slice(0, MAX_LISTED)
    .map((name) => JSON.stringify(name.slice(0, 60)))
    .join(', ');

function noSuchForm(page: LoginPage, names: string[]): LoginError {
  const forms = formFieldsIn(page)
    .filter((fields) => fields.length > 0)
    .slice(0, MAX_LISTED);
  const cure =
    forms.length > 0
      ? `Give --login-field the names that one of its forms has: ${forms.map(listed).join('; or ')}.`
      : 'It has no form at all. If scripts make one, log in with your browser and use --cookies.';
  return new LoginError(`${withoutQuery(page.url)} has no form with the fields ${listed(names)}. ${cure}`);
}

/** Follows the refreshes from `page`, as far as a page that has the form. */
async function afterRefreshes(exchange: Exchange, page: LoginPage, values: Record<string, string>): Promise<LoginPage> {
  for (let count = 0; count < MAX_REFRESHES && page.status < 400 && !formWithFields(page, values); count++) {
    const url = refreshIn(page);
    if (url === undefined) break;
    page = await exchange({ url });
  }
  return page;
}

/** Returns the form that it filled in. Rejects with a `LoginError`. */
export async function logInByForm(exchange: Exchange, url: string, values: Record<string, string>): Promise<KnownForm> {
  const page = await afterRefreshes(exchange, await exchange({ url }), values);
  const form = formWithFields(page, values);
  if (!form) {
    // Some sites send their log-in form with a 401 or a 403, so the status counts only if there is none.
    assertAnswered(page, 'Check the URL of --login.');
    throw noSuchForm(page, Object.keys(values));
  }
  if (form.body === undefined) {
    throw new LoginError(
      `the form at ${withoutQuery(page.url)} is sent by GET, which would put your password into a URL and the server's ` +
        'log. A script probably sends it in another way. Log in with your browser, and use --cookies.',
    );
  }
  if (!mayShareSecrets(url, form.url)) {
    throw new LoginError(
      `the form at ${withoutQuery(page.url)} would send your values to ${originOf(form.url)}, which is another site ` +
        'or is not secure. If you trust it, give --login a page of that site.',
    );
  }

  // Sites check these two against forged requests. Django refuses a form by https that has neither.
  const headers: [string, string][] = [['Referer', page.url], ...Object.entries(form.headers ?? {})];
  headers.push(['Origin', originOf(page.url)]);
  const payload = Buffer.from(form.body);
  const reply = await exchange({ url: form.url, method: form.method, payload, headers });
  const answer = await afterRefreshes(exchange, reply, values);
  const cure = 'Check the values of --login-field.';
  assertAnswered(answer, cure);
  if (formWithFields(answer, values))
    throw new LoginError(`${withoutQuery(answer.url)} answered with the log-in form again. ${cure}`);
  const further = furtherSecretIn(answer);
  if (further !== undefined) {
    throw new LoginError(
      `${withoutQuery(answer.url)} goes on to ask for ${further}, and --login fills in only one form. Log in with your ` +
        'browser, and use --cookies.',
    );
  }
  const fields = visibleFieldsOf(page, values);
  return { url: page.url, isOn: (other) => isDeepStrictEqual(visibleFieldsOf(other, values), fields) };
}
