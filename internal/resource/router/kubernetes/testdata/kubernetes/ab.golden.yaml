# features: {Splits:false Matches:false Mirrors:false Sticks:false}
# notes: spec.service.gatewayRefs has no effect with provider kubernetes: remove it
# notes: spec.service.match has no effect with provider kubernetes: remove it
# notes: spec.analysis.match has no effect with provider kubernetes: remove it
