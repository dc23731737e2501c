apiVersion: v2
name: flagger
description: Stands in for Flagger's chart, with what an upgrade of its release has to get past
version: 1.44.0
