// What every benchmark does alike: reading its arguments, giving up, and printing Markdown to stdout.
import { availableParallelism, cpus, release, totalmem, type } from 'node:os';
import { parseArgs } from 'node:util';

// By default a signal skips the `exit` listeners, which stop servers and delete scratch files.
process.once('SIGINT', () => process.exit(130)).once('SIGTERM', () => process.exit(143));

export function giveUp(message) {
  console.error(message);
  process.exit(2);
}

/** An option has the type of its default. Other arguments come back as `names`. */
export function readArguments(usage, defaults = {}) {
  const options = { help: { type: 'boolean' } };
  for (const [name, value] of Object.entries(defaults))
    options[name] = { type: typeof value === 'boolean' ? 'boolean' : 'string' };
  let parsed;
  try {
    parsed = parseArgs({ options, allowPositionals: true });
  } catch (error) {
    giveUp(`${error.message}\n\n${usage}`);
  }
  const { values, positionals } = parsed;
  if (values.help) {
    console.log(usage);
    process.exit(0);
  }
  for (const name of Object.keys(values).filter((key) => typeof defaults[key] === 'number')) {
    values[name] = Number(values[name]);
    if (!(values[name] > 0)) giveUp(`--${name} takes a number above 0.\n\n${usage}`);
  }
  return { ...defaults, ...values, names: positionals };
}

export function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const figure = (number, decimals = 0) =>
  number.toLocaleString('en-US', { minimumFractionDigits: decimals, maximumFractionDigits: decimals });

export const holds = (isMet) => (isMet ? 'yes' : '**no**');

export function printTable(header, rows) {
  const cells = [header, ...rows].map((row) => row.map(String));
  const widths = header.map((_, n) => Math.max(3, ...cells.map((row) => row[n].length)));
  cells.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  for (const row of cells) console.log(`| ${row.map((cell, n) => cell.padEnd(widths[n])).join(' | ')} |`);
  console.log();
}

export function printHardware() {
  const memory = `${figure(totalmem() / 2 ** 30)} GB of memory`;
  const system = `${type()} ${release()}, Node ${process.versions.node}`;
  console.log(`${availableParallelism()} cores of ${cpus()[0].model.trim()}, ${memory}, ${system}.\n`);
}
