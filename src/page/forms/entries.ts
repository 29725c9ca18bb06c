// The names and values that a form sends (HTML §4.10.21.4, "constructing the entry list"), once a user has filled it in.
import { usageError } from '../../base/errors.js';
import { namesPassword } from '../../policy/secrets.js';
import { type Document, type Element, type ParentNode, isElement, textOfNode } from '../html/dom.js';
import { findAll } from '../html/query.js';

/** A list fills a field that can send several values. `true` and `false` tick and clear a box, and null sends nothing. */
export type FormValues = Readonly<Record<string, string | number | boolean | null | readonly (string | number)[]>>;

export interface FormEntry {
  name: string;
  value: string;
  /** A file field, which is sent empty. */
  isFile?: true;
}

function ancestorsOf(element: Element): Element[] {
  const ancestors: Element[] = [];
  for (let at: ParentNode | null = element.parent; at; at = at.parent) if (isElement(at)) ancestors.push(at);
  return ancestors;
}

const has = (element: Element, attribute: string): boolean => element.attribs[attribute] !== undefined;

/** The controls that belong to a form, in the page's order. They need not be inside it. */
export function controlsOf(form: Element, document: Document): Element[] {
  return findAll(document, 'input, select, textarea, button').filter((control) => {
    const ancestors = ancestorsOf(control);
    if (ancestors.some(({ name }) => name === 'template' || name === 'datalist')) return false;
    if (has(control, 'form')) return control.attribs.form === form.attribs.id;
    return (control.formAtParsing ?? ancestors.find(({ name }) => name === 'form')) === form;
  });
}

/** An input's type. A `button` has the type of the input that acts like it, and other controls have their tag's name. */
function typeOf({ name, attribs }: Element): string {
  const type = attribs.type?.toLowerCase();
  if (name !== 'button') return name === 'input' ? (type ?? 'text') : name;
  if (type === 'reset' || type === 'button' || type === 'submit') return type;
  // With no type, a button that gives a command, such as to open a dialog, does not submit (HTML §4.10.6).
  return attribs.command === undefined && attribs.commandfor === undefined ? 'submit' : 'button';
}

const submits = (control: Element): boolean => typeOf(control) === 'submit' || typeOf(control) === 'image';

/** The button that `values` names, or else the form's first. */
export function submitterOf(controls: Element[], values: FormValues): Element | undefined {
  const buttons = controls.filter(submits);
  const named = buttons.filter(
    ({ attribs: { name } }) => name !== undefined && Object.hasOwn(values, name) && values[name] !== null,
  );
  return named.find(({ attribs }) => attribs.value === values[attribs.name!]) ?? named[0] ?? buttons[0];
}

/** A disabled fieldset disables all that it holds, except what is in its first legend. */
function isDisabled(control: Element): boolean {
  const path = [control, ...ancestorsOf(control)];
  const isFirstLegend = (element: Element, fieldset: Element): boolean =>
    element === fieldset.children.find((child) => isElement(child) && child.name === 'legend');
  return (
    has(control, 'disabled') ||
    path.some(
      (element, n) => element.name === 'fieldset' && has(element, 'disabled') && !isFirstLegend(path[n - 1]!, element),
    )
  );
}

const ownText = (element: Element): string =>
  element.children.map((child) => (isElement(child) ? ownText(child) : (textOfNode(child) ?? ''))).join('');

function selectedValues(select: Element): string[] {
  const options = findAll(select, 'option');
  const isEnabled = (option: Element): boolean =>
    !has(option, 'disabled') &&
    !ancestorsOf(option).some((group) => group.name === 'optgroup' && has(group, 'disabled'));
  let selected = options.filter((option) => has(option, 'selected'));
  if (!has(select, 'multiple')) {
    const isDropDown = !(Number(select.attribs.size) > 1);
    selected = selected.length === 0 && isDropDown ? options.filter(isEnabled).slice(0, 1) : selected.slice(-1);
  }
  const labelOf = (option: Element): string =>
    ownText(option)
      .replace(/[\t\n\f\r ]+/g, ' ')
      .replace(/^ | $/g, '');
  return selected.filter(isEnabled).map((option) => option.attribs.value ?? labelOf(option));
}

const NUMBER = /^-?(?:\d+|\d*\.\d+)(?:e[+-]?\d+)?$/i;
/** An input of these types is empty if its value has another form, such as a placeholder's `dd/mm/yyyy`. */
const VALID_VALUES = new Map([
  ['number', NUMBER],
  ['date', /^\d{4,}-\d\d-\d\d$/],
  ['month', /^\d{4,}-\d\d$/],
  ['week', /^\d{4,}-W\d\d$/],
  ['time', /^\d\d:\d\d(?::\d\d(?:\.\d+)?)?$/],
  ['datetime-local', /^\d{4,}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?$/],
]);

const numberIn = (text = ''): number | undefined => (NUMBER.test(text) ? Number(text) : undefined);

/** A slider starts in the middle, and always stands on a step within its range. */
function rangeValue({ attribs }: Element): string {
  const min = numberIn(attribs.min) ?? 0;
  const max = Math.max(numberIn(attribs.max) ?? 100, min);
  const value = Math.min(Math.max(numberIn(attribs.value) ?? (min + max) / 2, min), max);
  if (attribs.step === 'any' || (!('min' in attribs) && numberIn(attribs.value) !== undefined)) return String(value);
  const step = Math.abs(numberIn(attribs.step) ?? 1) || 1;
  const stepped = min + Math.round((value - min) / step) * step;
  return String(Number((stepped > max ? stepped - step : stepped).toPrecision(15)));
}

/** What a control sends if the user leaves it alone. */
function initialValues(control: Element, controls: Element[]): string[] {
  const { name, value } = control.attribs;
  switch (typeOf(control)) {
    case 'select':
      return selectedValues(control);
    case 'textarea':
      return [ownText(control)];
    case 'checkbox':
      return has(control, 'checked') ? [value ?? 'on'] : [];
    case 'radio': {
      const checked = controls.findLast(
        (other) => typeOf(other) === 'radio' && other.attribs.name === name && has(other, 'checked'),
      );
      return checked === control ? [value ?? 'on'] : [];
    }
    case 'submit':
      return [value ?? (control.name === 'input' ? 'Submit' : '')];
    case 'hidden':
      return [value ?? ''];
    case 'range':
      return [rangeValue(control)];
    case 'color':
      return [/^#[\da-f]{6}$/i.test(value ?? '') ? value!.toLowerCase() : '#000000'];
    case 'email':
    case 'url':
      return [(value ?? '').replace(/[\r\n]/g, '').trim()];
    default:
      return [
        VALID_VALUES.get(typeOf(control))?.test(value ?? '') === false ? '' : (value ?? '').replace(/[\r\n]/g, ''),
      ];
  }
}

function initialEntries(control: Element, controls: Element[], charset: string): FormEntry[] {
  const { name = '', dirname } = control.attribs;
  const type = typeOf(control);
  if (type === 'image') return ['x', 'y'].map((axis) => ({ name: name ? `${name}.${axis}` : axis, value: '0' }));
  if (name === '') return [];
  if (type === 'file') return [{ name, value: '', isFile: true }];
  if (type === 'hidden' && name.toLowerCase() === '_charset_') return [{ name, value: charset }];
  const entries = initialValues(control, controls).map((value) => ({ name, value }));
  return dirname ? [...entries, { name: dirname, value: 'ltr' }] : entries;
}

/** The name of the first password field that `values` fills in. */
export function passwordAmong(controls: Element[], values: FormValues): string | undefined {
  return controls.find((control) => {
    const { name = '', autocomplete = '' } = control.attribs;
    const isFilled = Object.hasOwn(values, name) && typeof values[name] !== 'boolean' && (values[name] ?? '') !== '';
    return isFilled && (typeOf(control) === 'password' || /password/i.test(autocomplete) || namesPassword(name));
  })?.attribs.name;
}

export const fieldNamesOf = (controls: Element[]): string[] => [
  ...new Set(controls.flatMap(({ attribs }) => attribs.name || [])),
];

/** A given value takes the place of all that its name would have sent. `charset` is what a `_charset_` field sends. */
export function entriesOf(
  controls: Element[],
  submitter: Element | undefined,
  values: FormValues,
  charset: string,
): FormEntry[] {
  const names = fieldNamesOf(controls);
  const unknown = Object.keys(values).find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw usageError(`The form has no field named "${unknown}". Its fields are: ${names.join(', ') || 'none'}.`);

  const filled = new Set<string>();
  const isSent = (control: Element): boolean =>
    submits(control) ? control === submitter : typeOf(control) !== 'reset' && typeOf(control) !== 'button';
  return controls.filter(isSent).flatMap((control) => {
    const { name = '' } = control.attribs;
    const given = Object.hasOwn(values, name) ? values[name] : undefined;
    const isBox = typeOf(control) === 'checkbox' || typeOf(control) === 'radio';
    if (typeof given === 'boolean' && isBox) return given ? [{ name, value: control.attribs.value ?? 'on' }] : [];
    // Rails puts a hidden field of the same name before each box, which is sent either way.
    const isBesideBox =
      typeof given === 'boolean' && controls.some((other) => other !== control && other.attribs.name === name);
    if (given === undefined || isBesideBox || typeOf(control) === 'image')
      return isDisabled(control) && control !== submitter ? [] : initialEntries(control, controls, charset);
    if (given === null || filled.has(name)) return [];
    filled.add(name);
    return [given].flat().map((value) => ({ name, value: String(value) }));
  });
}
