// What a page tells its reader to do, in a header or in the `meta` tag that stands for one.

const REFRESH_TIME = /^[\t\n\f\r ]*[\d.]+(?=[\t\n\f\r ;,])[\t\n\f\r ]*[;,]?[\t\n\f\r ]*/;
const REFRESH_KEYWORD = /^url[\t\n\f\r ]*=[\t\n\f\r ]*/i;

/** Where a refresh leads, unresolved, by HTML's "shared declarative refresh steps". Undefined if it only reloads. */
export function refreshTarget(content: string): string | undefined {
  const time = REFRESH_TIME.exec(content);
  if (!time) return undefined;
  const target = content.slice(time[0].length).replace(REFRESH_KEYWORD, '');
  const quote = target[0];
  return (quote === '"' || quote === "'" ? target.split(quote, 2)[1] : target) || undefined;
}

/** A rule with its value. Its colon does not follow an agent's name, and its value may be `none`. */
const VALUED_RULE = /(?<![\w-])(?:max-[a-z-]+|unavailable_after)\s*:\s*[^\s,;]*/g;

/** What a list of robots rules forbids. After `name:` the rules are for that agent alone. */
export function robotsRules(rules: string, agent: string): { nofollow: boolean; noindex: boolean } {
  const words: string[] = [];
  let applies = true;
  for (const item of rules.toLowerCase().replace(VALUED_RULE, '').split(',')) {
    const [prefix, name] = /^\s*([a-z][\w.-]*)\s*:/.exec(item) ?? [''];
    if (name !== undefined) applies = name === agent.toLowerCase() || name === 'robots';
    if (applies) words.push(item.slice(prefix.length));
  }
  const said = new Set(words.join(' ').split(/[\s;]+/));
  return { nofollow: said.has('nofollow') || said.has('none'), noindex: said.has('noindex') || said.has('none') };
}
