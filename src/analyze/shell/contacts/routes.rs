//! Options that make a program connect to another host than the one in its address.

use crate::analyze::hosts::{host_in, split_scheme};
use crate::analyze::shell::arguments::Arguments;
use crate::catalog::programs::Takes;

/// No more of one program's routes are compared with its addresses.
const MAX_ROUTES: usize = 64;

/// The host, as it was written, to which a connection to `address` goes instead.
pub fn rerouted<'w>(arguments: &Arguments<'w>, address: &str) -> Option<&'w str> {
    let mut settings =
        arguments.values(Takes::Setting).filter_map(|it| it.text.split_once(['=', ' ']));
    if let Some((_, host)) = settings.find(|(name, _)| name.eq_ignore_ascii_case("hostname")) {
        return Some(host);
    }
    // curl's `host:port:other[:port]`, where an empty part or `*` fits anything.
    arguments.values(Takes::Route).take(MAX_ROUTES).find_map(|route| {
        let (host, rest) = route.text.trim_start_matches('+').split_once(':')?;
        let (port, other) = rest.split_once(':')?;
        let fits = (matches!(host, "" | "*") || host_in(address)?.eq_ignore_ascii_case(host))
            && (port.is_empty() || port == port_of(address));
        (fits && !other.is_empty() && !other.starts_with(':')).then_some(other)
    })
}

fn port_of(address: &str) -> &str {
    let (scheme, rest) = split_scheme(address).unwrap_or(("http", address));
    let place = rest.split(['/', '?', '#']).next().and_then(|it| it.rsplit(['@', ']']).next());
    match (place.and_then(|it| it.split_once(':')), scheme) {
        (Some((_, port)), _) => port,
        (None, "https" | "wss") => "443",
        (None, "ftp") => "21",
        (None, _) => "80",
    }
}
