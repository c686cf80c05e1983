mod built_in;
mod custom;
mod general;
mod kinds;
mod pods;
mod samples;
