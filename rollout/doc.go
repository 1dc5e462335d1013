// Package rollout decides what happens next to one Deployment and its canary.
//
// [Step] is a pure function of the policy, the saved state, what was observed and the time.
// Its caller saves the state it returns, unless that is [Decision.Deferrable], then performs its actions
// in order. Actions are derived afresh from what is observed,
// so one that was lost in a crash is simply asked for again.
package rollout
