//! Splits the data of genai-prices by seller, for `gateway::price::table`. The crate itself can only decode it whole.

use std::env::var;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

/// How a seller is recognised.
const SIGNS: [&str; 5] = ["id", "name", "api_pattern", "model_match", "provider_match"];
const OF_MODELS: [&str; 4] = ["id", "match", "prices", "context_window"];

fn main() {
    println!("cargo::rerun-if-changed=Cargo.lock");
    let data = fs::read(data_file()).expect("genai-prices has its data");
    let sellers: Vec<Value> = serde_json::from_slice(&data).expect("the data is a list");

    let any_model = json!([{ "id": "any", "match": { "starts_with": "" } }]);
    let directory: Value = sellers.iter().map(|seller| with_models(seller, any_model.clone())).collect();
    let tables: Vec<_> = sellers.iter().map(|seller| (id_of(seller), table_of(seller, &sellers))).collect();
    let code = format!(
        "const DIRECTORY: &str = {:?};\nstatic TABLES: [(&str, &str); {}] = {tables:?};\n",
        directory.to_string(),
        tables.len(),
    );
    fs::write(Path::new(&var("OUT_DIR").unwrap()).join("prices.rs"), code).unwrap();
}

fn data_file() -> PathBuf {
    let metadata = Command::new(var("CARGO").unwrap())
        .args(["metadata", "--locked", "--format-version=1", "--filter-platform", &var("TARGET").unwrap()])
        .stderr(Stdio::inherit())
        .output()
        .expect("cargo runs");
    let metadata: Value = serde_json::from_slice(&metadata.stdout).expect("cargo lists the dependencies");
    let package = list(&metadata["packages"]).iter().find(|package| package["name"] == "genai-prices");
    let manifest = package.and_then(|package| package["manifest_path"].as_str()).expect("genai-prices is one of them");
    Path::new(manifest).with_file_name("data").join("prices.json")
}

/// The seller, then those whose models it sells at their price.
fn table_of(seller: &Value, sellers: &[Value]) -> String {
    let makers = &seller["fallback_model_providers"];
    let mut table = vec![priced(seller)];
    table[0]["fallback_model_providers"] = makers.clone();
    table.extend(sellers.iter().filter(|other| list(makers).contains(&other["id"])).map(priced));
    Value::from(table).to_string()
}

fn id_of(seller: &Value) -> &str {
    seller["id"].as_str().expect("a seller has an id")
}

fn priced(seller: &Value) -> Value {
    with_models(seller, list(&seller["models"]).iter().map(|model| pick(model, &OF_MODELS)).collect())
}

fn with_models(seller: &Value, models: Value) -> Value {
    let mut entry = pick(seller, &SIGNS);
    entry["models"] = models;
    entry
}

fn pick(object: &Value, keys: &[&str]) -> Value {
    keys.iter().filter_map(|key| Some((*key, object.get(key)?.clone()))).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
