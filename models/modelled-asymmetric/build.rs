//! Makes the bag's `sync.rs` pick bagcheck-sync, and turns on the asymmetric fence.

fn main() {
    println!("cargo::rustc-cfg=loom");
    println!("cargo::rustc-cfg=feature=\"pool\"");
    println!("cargo::rustc-cfg=feature=\"asymmetric-fence\"");
    println!("cargo::rustc-check-cfg=cfg(feature, values(any()))");
    println!("cargo::rerun-if-changed=build.rs");
}
