#!/usr/bin/env node
// Only the command that was asked for is loaded, and `--version` loads none: start-up is much of a small crawl's time.
import { VERSION } from '../base/version.js';

const args = process.argv.slice(2);
if (args.length === 1 && (args[0] === '--version' || args[0] === '-V')) process.stdout.write(`${VERSION}\n`);
else await (await import('./program.js')).runProgram(args);
