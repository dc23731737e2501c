# features: {Splits:false Matches:false Mirrors:false Sticks:false}
# notes: spec.service.gatewayRefs has no effect with provider kubernetes: remove it
