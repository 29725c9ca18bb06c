import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unsafeUrl } from '../../src/policy/actions.ts';
import { SEED } from '../support/scratch.ts';
import { readerWith } from './read.ts';

const cases = (verdict, paths) =>
  paths
    .trim()
    .split(/\s+/)
    .map((path) => [path, verdict]);

test.each([
  ...cases(
    'skipped',
    '/sign_out /doLogOutNow /w?title=Special:UserLogout /login.php?action=logout&_wpnonce=1a /log%20off',
  ),
  ...cases(
    'aside',
    `/boats/4/Destroy/ /%64elete/4 /list?x=1;what=remove /a?_wpnonce=1a /a?b=1&sectok=1a /a?CSRF-Token=1a /a?${'0f'.repeat(16)}=1
    /a?delete=4 /a?remove_item=9e /?add-to-cart=4 /c.php?action=trashcomment /t.php?action=item_movedown /u.php?action=clear_user_log
    /deleteUser /user_delete.php /deluser.php?action=dodelete /delete-user?id=4 /issues/4/close /posts/publish/4 /?q=node/4/delete
    /#/boats/4/delete /unsubscribe.html /admin/flush-cache /delete-account /t.php?action=item_add&id=1
    /boats/4/delete;jsessionid=1A /deleteUserAccount /remove-from-crew/4 /i.php?page=user_delete
    /boote/4/l%C3%B6schen /bateaux/supprimer/4 /abmelden /help/how-to-log-out`,
  ),
  ...cases(
    undefined,
    `/ /logouts-explained /catalogue /help/delete-an-account /2024/05/remove-stains/ /wiki/Trash_collection /docs/install
    /archive/7 /2024/archive /delivery /list?next_token=1a /list?pageToken=1a /search?q=delete /list?status=deleted /p.php?action=edit
    /a?action=show_deleted /a?mode=model /a?nonce= /authorize?client_id=1&nonce=1a /a?disable_cache=1 /books/add/ /guide/nonce /sign-up?from=1
    /questions/7/remove-wine-stains /delete-your-account?lang=en /list?sort=publish_date /w?title=Delete_key`,
  ),
])('with a session, %s is %s', (path, verdict) => expect(unsafeUrl(`https://delete.logout.test${path}`)).toBe(verdict));

test('any URL can be judged', () => {
  const judged = fc.property(
    fc.string({ unit: fc.constantFrom(...'/ ? & = # % ; . a 1'.split(' '), 'delete', '%ff') }),
    (rest) => unsafeUrl(`http://site.test/${rest}`) !== 'skipped',
  );
  expect(fc.check(judged, { seed: SEED }).counterexample).toBeNull();
});

test.each([
  ['<a href=/1>» Sign-out</a>', 'skipped'],
  ['<a href=/1 aria-label="Log off"><svg></svg></a>', 'skipped'],
  ['<a href=/1 data-method=delete><i>logout</i>Log out</a>', 'skipped'],
  ['<a href=/1>How to log out</a>', undefined],
  ['<a href=/1 data-turbo-method=put>x</a>', 'aside'],
  ['<a href=/1 data-method=Get>x</a>', undefined],
  ['<a href=/1 data-method=delete data-confirm=?>x</a><a href=/1>Show</a>', undefined],
  ['<a href=/1><img></a><a href=/1 onClick="return window.confirm(1)">x</a>', 'aside'],
  ['<a href=/1 hx-confirm=Really>x</a>', 'aside'],
  ['<a href=/1 class="btn confirm-first">x</a>', 'aside'],
  ['<a href=/1 class=confirmed title="How to confirm">x</a>', undefined],
  ['<link rel=prefetch href=/1><a href=/1 data-confirm>x</a>', 'aside'],
  ['<iframe srcdoc="<a href=/1 data-confirm>x</a>"></iframe>', 'aside'],
  ['<a href=/x?op=2>[Delete]</a>', 'aside'],
  ['<a href=/x?op=2>Удалить</a>', 'aside'],
  ['<a href=/x?op=2><img></a><a href=/x?op=2>Delete</a><a href=/x?op=2><i></i></a>', 'aside'],
  ['<a href=/1>Ann</a><a href=/1 data-method=delete>Delete</a>', undefined],
  ['<a href=/?p=2>Delete a file</a>', undefined],
  ['<a href=/4/up-rank?token=1a></a>', 'aside'],
  ['<a href=/list?token=1a>Next »</a>', undefined],
  ['<a href=/plan.pdf?token=1a>Plan</a>', undefined],
  ['<img src=/boats/4/remove>', 'aside'],
  ['<img src=/icons/remove/logout.png>', undefined],
])('%s is %s', async (html, verdict) => {
  const marksWith = async (unsafeLinks) =>
    (await readerWith({ unsafeLinks, assets: true }))(html).links.map(({ unsafe }) => unsafe);
  expect(new Set(await marksWith(true))).toEqual(new Set([verdict]));
  expect(new Set(await marksWith(false))).toEqual(new Set([undefined]));
});
