dependencies {
    "implementation"(project(":core"))
}
