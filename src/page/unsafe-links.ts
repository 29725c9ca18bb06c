// The links that a crawler with a session must not follow, by what their markup and their URLs say.
import { ACTION_VERB, LOGS_OUT, type Unsafe, unsafeUrl } from '../policy/actions.js';
import type { Tokenizer } from './html/tokenizer.js';
import type { Reference } from './links.js';

/** An icon font may spell its icon's name before the label, as in "logout Log out". */
const isOnly = (words: string): RegExp => new RegExp(String.raw`^[^\p{L}]*(?:${words}[^\p{L}]*){1,3}$`, 'iu');
const SAYS_LOG_OUT = isOnly(LOGS_OUT);
const SAYS_ACTION = isOnly(ACTION_VERB);
const SAYS_NEXT = /^[\d«»‹›<>←→]+$|^[^\p{L}]*(?:next|prev|older|newer|(?:(?:load|show|see) )?more|page \d)/iu;
const CONFIRM = /(?<![a-z])confirm(?!ed)|are you sure/i;
/** A bare `token` guards an action, unless it opens a file or the next page of a list. */
const BARE_TOKEN = /^[^?]*(?<!\.(?:pdf|zip|gz|csv|txt|docx?|xlsx?|pptx?|png|jpe?g|mp[34]))\?(?:.*&)?token=[^&]/i;

/** What the attributes of the `a` element that `tokens` stands on say of a click on it. */
export function clickOf(tokens: Tokenizer): Reference['click'] {
  if (!/confirm|sure|method/i.test(tokens.latin1.slice(tokens.textEnd, tokens.offset))) return undefined;
  const attributes = tokens.attributes();
  // Rails and others have a script send a link with its `data-method`, so it stands for a button such as "Delete".
  if (attributes.some(({ name, value }) => /^data-(?:\w+-)?method$/.test(name) && !/^\s*(?:get)?\s*$/i.test(value)))
    return 'posts';
  const asks = attributes.some(({ name, value }) =>
    /^(?:on|class$)/.test(name) ? CONFIRM.test(value) : CONFIRM.test(name) && value !== 'false',
  );
  return asks ? 'confirms' : undefined;
}

/** Whether a link's label is a bare action such as "Delete", and its URL says of what. */
export const isButton = (url: string, text = ''): boolean => SAYS_ACTION.test(text) && /\?|\/\d+(?:\/|$)/.test(url);

export function unsafeLink(url: string, { asset, text = '', click }: Reference): Unsafe | undefined {
  if (asset) return unsafeUrl(url, true);
  if (SAYS_LOG_OUT.test(text)) return 'skipped';
  const hasToken = url.includes('token=') && BARE_TOKEN.test(url) && !SAYS_NEXT.test(text);
  return unsafeUrl(url) ?? (click || hasToken || isButton(url, text) ? 'aside' : undefined);
}
