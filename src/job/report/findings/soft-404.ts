// Recognises a page that answers 200 but says that it was not found. It goes by the title and the first heading alone,
// and only where one of their parts says nothing else: "Berth 404" and "Why files are not found" are real pages.
import { pathOf } from '../../../policy/identity.js';

const PART_SEPARATOR = /\s+[-–—·•»/]+\s+|\s*[|:,!.]+\s*/;
const CODE = /^(?:(?:http |error |erreur |fehler |errore |erro )*404(?: error)?\s*)/;

const NOT_FOUND = new RegExp(
  `^(?:${[
    '(?:(?:the |this |that )?(?:requested )?(?:page|file|article|product|content|document)(?: you (?:requested|(?:are|were) looking for))? )?' +
      "(?:(?:was |is )?not found|(?:could not|couldn't|cannot|can't) be found)",
    "(?:the |this |that )?page (?:does not exist|doesn't exist|no longer exists)",
    "we (?:could not|couldn't|cannot|can't) find (?:that|this|the) page",
    '(?:die )?seite (?:wurde )?nicht gefunden',
    'page (?:non trouvée|introuvable)',
    'página (?:no|não) encontrada',
    'pagina (?:non trovata|niet gevonden)',
    'nie znaleziono strony',
    'страница не найдена',
    'ページが見つかりません(?:でした)?',
    '页面未找到|页面不存在|找不到页面',
  ].join('|')})$`,
);

/** The address of a site's own error page. */
const ERROR_PAGE = /^(?:\/[a-z]{2}|\/errors?)?\/(?:404|(?:page-?)?not-?found)(?:\.\w+|\/|\/index\.html)?(?:\?|$)/i;
/** The address of a page that explains the status, such as `/docs/status/404`. */
const ABOUT_THE_STATUS = /\b404\b|not[-_]?found/i;

function saysNotFound(heading: string): boolean {
  const parts = heading.toLowerCase().replaceAll('’', "'").split(PART_SEPARATOR);
  // "404" alone counts only as the whole heading, since a list may number its parts: "Episodes | 404".
  if (parts.length === 1 && parts[0]!.replace(CODE, '') === '' && parts[0] !== '') return true;
  return parts.some((part) => NOT_FOUND.test(part.replace(CODE, '')) || /^(?:error 404|404 error)$/.test(part));
}

/** Returns the heading that says so, or undefined. */
export function soft404Heading(url: string, headings: (string | undefined)[]): string | undefined {
  const path = pathOf(url);
  if (ABOUT_THE_STATUS.test(path) && !ERROR_PAGE.test(path)) return undefined;
  return headings.find((heading) => heading !== undefined && saysNotFound(heading));
}
