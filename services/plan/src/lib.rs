//! The plan service of Capstan.
