//! The build service of Capstan.
