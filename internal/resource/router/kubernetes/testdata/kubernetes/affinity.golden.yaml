# features: {Splits:false Matches:false Mirrors:false Sticks:false}
# notes: spec.service.gatewayRefs has no effect with provider kubernetes: remove it
# notes: spec.service.headers has no effect with provider kubernetes: remove it
# notes: spec.analysis.sessionAffinity has no effect with provider kubernetes: remove it
