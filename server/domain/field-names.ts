/** Words only: anything with an `@`, a dot, a space, or digits as in an id may be data. */
const FIELD_NAME = /^[_$]{0,2}[A-Za-z][A-Za-z_]{0,39}(?:\d{1,3}(?:_[a-z_]{1,20})?)?$/;

export function isFieldName(name: string): boolean {
  // Many changes of case mark a random token.
  return FIELD_NAME.test(name) && (name.match(/[a-z][A-Z]/g)?.length ?? 0) <= 1 + name.length / 8;
}

export function namesLookLikeData(names: string[]): boolean {
  const share = (test: (name: string) => boolean): number => names.filter(test).length / names.length;
  return share(isFieldName) < 3 / 4 || share((name) => /\d/.test(name)) >= 1 / 2;
}
