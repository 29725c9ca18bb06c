// Tells the name of an attribute from its bytes, without making a string.

/** Setting bit 5 lowers an ASCII letter's case, and the unsigned shift makes a byte below `a` a large number. */
export const isLetter = (byte: number): boolean => ((byte | 0x20) - 0x61) >>> 0 < 26;

/** Some attributes' names, in lower case, filed so that a name's bytes are compared with few of them. */
export class AttributeNames<Name extends string> {
  private readonly byLength: Name[][] = [];

  constructor(names: readonly Name[]) {
    for (const name of names) (this.byLength[name.length] ??= []).push(name);
  }

  find(bytes: Buffer, start: number, end: number): Name | undefined {
    const names = end - start < this.byLength.length ? this.byLength[end - start] : undefined;
    if (names) for (const name of names) if (spells(bytes, start, name)) return name;
    return undefined;
  }
}

/** `name` is in lower case. */
export function spells(bytes: Buffer, start: number, name: string): boolean {
  for (let n = 0; n < name.length; n++) {
    const byte = bytes[start + n]!;
    if ((isLetter(byte) ? byte | 0x20 : byte) !== name.charCodeAt(n)) return false;
  }
  return true;
}
