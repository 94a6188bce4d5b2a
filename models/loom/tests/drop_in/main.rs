//! The drop-in against loom itself. All that is in `twice/` is compiled and run on both.

#![allow(unsafe_code, clippy::duplicate_mod)]

#[path = "../../../explore/tests/common/child.rs"]
mod child;
mod settings;

#[path = "twice"]
mod stock {
    use ::loom;

    mod api;
    mod failures;
    mod passes;
    mod support;
    pub mod traits;
}

#[path = "twice"]
mod ours {
    use bagcheck_loom as loom;

    mod api;
    mod failures;
    mod passes;
    mod support;
    pub mod traits;
}

#[test]
fn each_type_has_every_trait_that_loom_s_has() {
    let (stock, ours) = (stock::traits::implemented(), ours::traits::implemented());
    assert!(stock.contains("sync::Mutex<u8>: Sync") && !stock.contains("cell::Cell<u8>: Sync"));
    assert_eq!(Vec::from_iter(stock.difference(&ours)), [&""; 0]);
}
