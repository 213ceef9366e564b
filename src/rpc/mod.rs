//! A two-way JSON-RPC client, with one message on each line of any byte stream.
//!
//! A [`Client`] writes. Whoever reads the stream gives its bytes to a [`Receiver`], which passes replies to the
//! client's callers, and requests and notifications to a [`Handler`].

mod client;
mod framing;
mod receiver;
#[cfg(test)]
mod tests;

pub use client::{Client, Error};
pub use receiver::{Handler, Receiver, Responder};
