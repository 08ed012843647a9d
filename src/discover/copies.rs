//! Accounts that hold the same sessions: a home beside its backup, or beside an archive of it.

use std::collections::{BTreeMap, HashMap};

use super::Account;
use crate::model::Name;

/// Merges accounts that hold the same session, unless their hosts or users differ. In that case
/// each reports the session's events, and `remarks` says so.
pub fn join(accounts: &mut Vec<Account>, remarks: &mut Vec<String>) {
    if accounts.iter().filter(|account| account.named_threads().next().is_some()).nth(1).is_none() {
        return;
    }
    let (mut joined, mut holders) = (Vec::<Account>::new(), HashMap::<Name, Vec<usize>>::new());
    for mut account in accounts.drain(..) {
        let own: Vec<Name> = account.named_threads().collect();
        let sharing = own.iter().filter_map(|thread| holders.get(thread)).flatten().copied();
        let index = sharing.filter(|&index| may_be_one(&joined[index], &account)).min();
        let index = index.unwrap_or(joined.len());
        match joined.get_mut(index) {
            None => joined.push(account),
            Some(first) => {
                // Only the first copy is read, so the account whose host and user are better known
                // goes first.
                if known_names(&account) > known_names(first) {
                    std::mem::swap(first, &mut account);
                }
                first.homes.append(&mut account.homes);
                first.host = first.host.take().or(account.host);
                first.user = first.user.take().or(account.user);
                first.zone = first.zone.take().or(account.zone);
            }
        }
        for thread in own {
            let holders = holders.entry(thread).or_default();
            holders.extend((!holders.contains(&index)).then_some(index));
        }
    }
    let mut shared = BTreeMap::<_, usize>::new();
    for holders in holders.values().filter(|holders| holders.len() > 1) {
        *shared.entry((holders[0], holders[1])).or_default() += 1;
    }
    for ((one, other), count) in shared {
        let [one, other] = [one, other].map(|index| &joined[index].homes[0].path);
        remarks.push(format!(
            "{one} and {other} differ in user or host but share sessions ({count}), which are given for each"
        ));
    }
    *accounts = joined;
}

fn may_be_one(one: &Account, other: &Account) -> bool {
    let agree = |a: &Option<Name>, b: &Option<Name>| a.is_none() || b.is_none() || a == b;
    agree(&one.host, &other.host) && agree(&one.user, &other.user)
}

fn known_names(account: &Account) -> (bool, bool) {
    (account.user.is_some(), account.host.is_some())
}
