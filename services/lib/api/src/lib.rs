//! The gRPC contracts of Capstan.
