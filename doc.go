// Package sawtile keeps windowed features, such as a card's count, sum and standard deviation
// over the last hour, day and month, inside your own process.
//
// Compile a definition into a [Group] with [LoadGroup], [ParseGroup] or [CompileGroup], and [Open]
// an [Engine] for it. [Bind] returns a [Writer] that adds events of your own Go type, and
// [Engine.Get] reads a key's [Features], fresh to the last event. [Writer.GetThenAdd] does both
// in one step, to score an event as it comes.
//
// Package backfill computes the same features for training. This package is a convenience over
// packages aggregator, window, tile and watermark, which can also be wired by hand.
package sawtile
