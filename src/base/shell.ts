// Commands to suggest to a user, as they must be typed.

export function quoted(argument: string, platform: string = process.platform): string {
  // cmd knows only double quotes, which no path on Windows can hold.
  if (platform === 'win32') return /^[\w+:./\\-]+$/.test(argument) ? argument : `"${argument.replaceAll('"', '""')}"`;
  return /^[\w@%+=:,./-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", "'\\''")}'`;
}

/** In the form that this process was started in. */
export function draglineCommand(...args: string[]): string {
  const isNpmStart = process.env.npm_lifecycle_event === 'start' && process.env.npm_package_name === 'dragline';
  return [isNpmStart ? 'npm start --' : 'dragline', ...args.map((argument) => quoted(argument))].join(' ');
}
