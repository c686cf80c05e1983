apiVersion: v2
name: cache
description: A cache with a password that is made once, and then stays
version: 0.1.0
appVersion: "8.1"
