//! robots.txt through the public API.

mod outside;
