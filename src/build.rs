//! Lets the macOS binary be linked on another system, which has no Apple SDK.
//!
//! The one framework in use is CoreFoundation, for the time zone. A linker needs only its name and
//! the names of those functions.

use std::path::PathBuf;
use std::{env, fs, io};

const CORE_FOUNDATION: &str = "--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: /System/Library/Frameworks/CoreFoundation.framework/Versions/A/CoreFoundation
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ _CFRelease, _CFStringGetBytes, _CFStringGetCStringPtr, _CFStringGetLength,
               _CFTimeZoneCopySystem, _CFTimeZoneGetName, _CFTimeZoneResetSystem ]
...
";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=SDKROOT");
    let has_sdk = cfg!(target_os = "macos") || env::var_os("SDKROOT").is_some();
    if has_sdk || env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("macos") {
        return Ok(());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let framework = out.join("CoreFoundation.framework");
    fs::create_dir_all(&framework)?;
    fs::write(framework.join("CoreFoundation.tbd"), CORE_FOUNDATION)?;
    println!("cargo::rustc-link-search=framework={}", out.display());
    Ok(())
}
