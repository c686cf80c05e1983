//! Listeners, identity, limits and telemetry for Capstan's services.
