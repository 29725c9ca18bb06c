// The HTML report's style sheet. It names no font or image that would have to be loaded, and is always light on paper.
import { Markup } from './markup.js';

export const STYLE = new Markup(`
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2130; --quiet: #5c6577; --line: #dfe3ea;
  --plain: #2757c4; --good: #1a7a48; --warning: #955f00; --fault: #bf2a2a }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #12151c; --card: #1b202a; --ink: #e5e8ef; --quiet: #9aa4b6; --line: #2e3544;
    --plain: #8ab0ff; --good: #5ccb8f; --warning: #e6b354; --fault: #ff8a80 }
}
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 68rem; padding: 2.5rem 1.25rem; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 1.9rem; line-height: 1.25 }
h2 { margin: 0; font-size: 1.15rem; break-after: avoid }
p { margin: .3rem 0 }
a { color: var(--plain); text-decoration: none }
a[href]:hover { text-decoration: underline }
h1 a, nav a { color: inherit }
ul { margin: 0; padding: 0; list-style: none }
.quiet, footer { color: var(--quiet) }
.plain, .information { color: var(--plain) } .good { color: var(--good) }
.warning, .seo { color: var(--warning) } .fault { color: var(--fault) }
nav, .charts, .rankings { display: grid; gap: .75rem; margin: .75rem 0 }
header { margin-bottom: 1.5rem }
.verdict { font-size: 1.15rem; font-weight: 600 }
nav { grid-template-columns: repeat(auto-fit, minmax(8.5rem, 1fr)) }
.charts { grid-template-columns: repeat(auto-fit, minmax(13rem, 1fr)) }
.rankings { grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)) }
nav a, figure, section, aside { padding: 1rem 1.15rem; background: var(--card); border: 1px solid var(--line);
  border-radius: 8px }
section, aside { margin: .75rem 0 }
figure, .rankings section { margin: 0; break-inside: avoid }
aside { border-left: 4px solid var(--warning) }
nav b { display: block; font-size: 1.7rem; line-height: 1.2 }
figcaption { margin-bottom: .5rem; font-weight: 600 }
table { width: 100%; border-collapse: collapse; font-size: .85rem; font-variant-numeric: tabular-nums }
th, td { padding: .15rem 0; text-align: right; white-space: nowrap; font-weight: normal }
.bar { width: 100%; padding: 0 .6rem }
svg { display: block; width: 100%; height: .85rem; fill: currentColor }
.rows { margin-top: .6rem }
.rows > li { padding: .45rem 0; border-top: 1px solid var(--line) }
.finding { display: grid; grid-template-columns: minmax(3.6rem, max-content) 1fr; gap: .6rem; break-inside: avoid }
.finding.untagged { display: block }
.tag { font-weight: 600; font-variant-numeric: tabular-nums; white-space: nowrap }
.details { font-size: .87rem; color: var(--quiet) }
.details a, .details .name { color: var(--ink) }
.note { margin-left: .35rem; color: var(--quiet); unicode-bidi: isolate }
.note:first-child { margin-left: 0 }
summary { cursor: pointer; color: var(--quiet); font-size: .87rem }
.folder > .rows, .folder > details { margin: .3rem 0 0 1.25rem }
footer { margin-top: 1.5rem; font-size: .85rem }
@media screen {
  details:not([open]) + ul { display: none }
}
@page { margin: 15mm }
@media print {
  :root { color-scheme: light; --page: #fff }
  body { max-width: none; padding: 0; font-size: 10pt }
  details { display: none }
  details + .rows { margin-top: 0 }
  .finding:has(details) { break-inside: auto }
  main > section { padding: .5rem 0; border: 0 }
}
`);
