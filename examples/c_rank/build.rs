//! Runs bindgen on the header.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=image.h");
    let bindings = bindgen::builder().header("image.h").generate()?;
    Ok(bindings.write_to_file(std::env::var("OUT_DIR")? + "/image.rs")?)
}
