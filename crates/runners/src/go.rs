//! Not yet on the harness.
