import { expect, it } from 'vitest';
import { jobToSave, settingsFor } from '../../src/options/saved.ts';

const savedWith = (options) => jobToSave({ ...settingsFor({}, undefined), ...options }, [], null, false);

it.each([
  [{ browser: '/opt/chromium', render: false }, '--browser does nothing with --no-render.'],
  [{ scroll: true, render: false }, '--scroll does nothing with --no-render.'],
  [{ compare: 'content' }, '--compare does nothing by itself. Add --since.'],
  [{ compare: 'body' }, '--compare does nothing by itself. Add --since.'],
  [{ in: 'text' }, '--in does nothing by itself. Add --find.'],
  [{ drop: ['nav'] }, '--drop does nothing by itself. Add --markdown or --warc.'],
])('refuses %j by name', (given, message) => expect(() => settingsFor(given, undefined)).toThrow(message));

it('takes an option that is switched off', () =>
  expect(settingsFor({ scroll: false, drop: [] }, undefined)).toMatchObject({ scroll: false, render: 'shells' }));

it('renders every page for an option that acts on rendered pages', () => {
  const givens = [{ scroll: true }, { click: 'a' }, { waitFor: 'a' }, { screenshot: true }, { browser: 'a' }];
  expect(givens.map((given) => settingsFor(given, undefined).render)).toEqual([true, true, true, true, 'shells']);
});

it("lets a job's saved options meet a need", () => {
  const given = { browser: '/opt/chromium' };
  expect(settingsFor(given, savedWith({ render: true }))).toMatchObject(given);
  expect(() => settingsFor(given, savedWith({ render: false }))).toThrow('--browser');
});

it('continues a job that saved an option without the one it needs', () => {
  const first = { browser: '/opt/chromium', render: false };
  for (const given of [{}, first]) expect(settingsFor(given, savedWith(first))).toMatchObject(first);
});
