/**
 * The Java binding of lakeio. Start at {@link io.lakeio.Lake}.
 *
 * <p>Failures are {@link io.lakeio.LakeException}s. Interrupting a thread cancels the call that it
 * is in. Whatever is {@link java.lang.AutoCloseable} holds native resources that no garbage
 * collection frees; closing it again, or from another thread, is harmless.
 */
package io.lakeio;
