//! The table of genai-prices, decoded one seller at a time: all of it takes 20 ms and 16 MB.

use std::sync::{LazyLock, OnceLock};

use genai_prices::{Calculator, PriceCalculation, PriceRequest};

// `DIRECTORY` has every seller, with one model that fits any name. `TABLES` has each seller's id and real models.
include!(concat!(env!("OUT_DIR"), "/prices.rs"));

static SELLERS: LazyLock<Calculator> = LazyLock::new(|| decode(DIRECTORY));
static DECODED: [OnceLock<Calculator>; TABLES.len()] = [const { OnceLock::new() }; TABLES.len()];

pub fn seller_at(address: &str) -> Option<&'static str> {
    Some(SELLERS.find_provider(None, Some(address)).ok()??.id())
}

pub fn calculate(request: &PriceRequest) -> Option<PriceCalculation> {
    let seller = SELLERS.calculate(request).ok()?.provider_id;
    table_of(&seller)?.calculate(request).ok()
}

pub fn context_window(found: &PriceCalculation) -> Option<u64> {
    let seller = table_of(&found.provider_id)?.providers().next()?;
    seller.models().find(|model| model.id() == found.model_id)?.context_window()
}

fn table_of(seller: &str) -> Option<&'static Calculator> {
    let place = TABLES.iter().position(|(id, _)| *id == seller)?;
    Some(DECODED[place].get_or_init(|| decode(TABLES[place].1)))
}

fn decode(json: &str) -> Calculator {
    Calculator::from_json(json).expect("a test decodes every part")
}

#[test]
fn the_parts_price_every_model_as_the_whole_does() {
    use genai_prices::{Usage, UsageKey};

    let whole = Calculator::bundled();
    let usage = Usage::from([(UsageKey::INPUT_TOKENS, 300_000.0), (UsageKey::OUTPUT_TOKENS, 1000.0)]);
    let gist = |price: PriceCalculation| (price.provider_id, price.model_id, price.total_price);
    for seller in whole.providers() {
        for model in seller.models().map(|model| model.id()).chain(["gpt-5.5", "claude-sonnet-4-6"]) {
            let unplaced = || PriceRequest::new(model, &usage);
            for request in [unplaced(), unplaced().with_provider_id(seller.id())] {
                assert_eq!(calculate(&request).map(gist), whole.calculate(&request).ok().map(gist), "{model}");
            }
        }
    }
}
